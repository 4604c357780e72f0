# PaddleDetection's main families, narrowed. `targets` are the transforms that make a batch's
# labels, `lists` keeps the boxes of each image apart, and `labels` is the dtype of the classes.
shared:
  - &nms {name: MultiClassNMS, nms_top_k: 100, keep_top_k: 5, score_threshold: 0.01, nms_threshold: 0.5}
  - &resnet {depth: 18, freeze_at: -1, freeze_norm: false, return_idx: [1, 2, 3]}
  - &dense
    ResNet: *resnet
    FPN: {out_channel: 32, spatial_scales: [0.125, 0.0625, 0.03125], extra_stage: 2, has_extra_convs: true, use_c5: false}
  - &tower {name: FCOSFeat, feat_in: 32, feat_out: 32, num_convs: 2, norm_type: gn}
  - &anchors
    anchors: [[10, 13], [16, 30], [33, 23], [30, 61], [62, 45], [59, 119], [116, 90], [156, 198], [373, 326]]
    anchor_masks: [[6, 7, 8], [3, 4, 5], [0, 1, 2]]
  - &yolo
    architecture: YOLOv3
    labels: int32
    targets:
      NormalizeBox: {}
      PadBox: {num_max_boxes: 4}
      BboxXYXY2XYWH: {}
      Permute: {}
      Gt2YoloTarget: {<<: *anchors, downsample_ratios: [32, 16, 8], num_classes: 5}
  - &roi {resolution: 7, sampling_ratio: 0, aligned: true}
  # Paddle's gradient of roi_align is wrong for boxes under a pixel wide, so there are none.
  - &proposals {min_size: 8, pre_nms_top_n: 100, post_nms_top_n: 20, topk_after_collect: true}
  - &rcnn
    lists: true
    labels: int32
    ResNet: {<<: *resnet, return_idx: [0, 1, 2, 3]}
    FPN: {out_channel: 32}
    RPNHead:
      anchor_generator: {anchor_sizes: [[32], [64], [128], [256], [512]], strides: [4, 8, 16, 32, 64]}
      train_proposal: *proposals
      test_proposal: *proposals
    BBoxHead: {head: TwoFCHead, roi_extractor: *roi, bbox_assigner: BBoxAssigner}
    BBoxAssigner: {batch_size_per_im: 16, cascade_iou: [0.5, 0.6, 0.7]}
    TwoFCHead: {out_channel: 64}
    BBoxPostProcess: {decode: RCNNBox, nms: *nms}
  - &stages {backbone: ResNet, neck: FPN, rpn_head: RPNHead, bbox_head: BBoxHead, bbox_post_process: BBoxPostProcess}
  - &detr
    architecture: DETR
    lists: true
    targets: {NormalizeBox: {}, BboxXYXY2XYWH: {}, Permute: {}, PadMaskBatch: {return_pad_mask: true}}
    hidden_dim: 32
    DETRBBoxPostProcess: {num_top_queries: 10}
  - &encoder {num_queries: 10, nhead: 4, num_encoder_layers: 2, num_decoder_layers: 2, dim_feedforward: 64, dropout: 0.0}

FasterRCNN: {<<: *rcnn, architecture: FasterRCNN, FasterRCNN: *stages}
MaskRCNN:
  <<: *rcnn
  architecture: MaskRCNN
  MaskRCNN: {<<: *stages, mask_head: MaskHead, mask_post_process: MaskPostProcess}
  MaskHead: {head: MaskFeat, roi_extractor: {<<: *roi, resolution: 14}}
  MaskFeat: {out_channel: 32, num_convs: 2}
  MaskAssigner: {mask_resolution: 28}
CascadeRCNN:
  <<: *rcnn
  architecture: CascadeRCNN
  CascadeRCNN: {<<: *stages, bbox_head: CascadeHead}
  CascadeHead: {head: CascadeTwoFCHead, roi_extractor: *roi, bbox_assigner: BBoxAssigner}
  CascadeTwoFCHead: {out_channel: 64}
YOLOv3:
  <<: *yolo
  YOLOv3: {backbone: MobileNet}
  MobileNet: {scale: 0.25}
  BBoxPostProcess: {decode: {name: YOLOBox}, nms: *nms}
PPYOLO:
  <<: *yolo
  YOLOv3: {backbone: ResNet, neck: PPYOLOFPN}
  ResNet: {<<: *resnet, variant: d, dcn_v2_stages: [3]}
  PPYOLOFPN: {coord_conv: true, spp: true, conv_block_num: 0}
  YOLOv3Head: {iou_aware: true}
  YOLOv3Loss: {scale_x_y: 1.05, iou_loss: IouLoss, iou_aware_loss: IouAwareLoss}
  BBoxPostProcess: {decode: {name: YOLOBox, scale_x_y: 1.05}, nms: {name: MatrixNMS, keep_top_k: 5, background_label: -1}}
PPYOLOE:
  architecture: YOLOv3
  targets: {Permute: {}, PadGT: {}}
  width_mult: 0.25
  depth_mult: 0.33
  YOLOv3: {backbone: CSPResNet, neck: CustomCSPPAN, yolo_head: PPYOLOEHead, post_process: null}
  CSPResNet: {return_idx: [1, 2, 3], use_large_stem: true}
  CustomCSPPAN: {out_channels: [384, 192, 96], act: swish, spp: true}
  PPYOLOEHead: {static_assigner_epoch: 0, nms: *nms}
YOLOX:
  architecture: YOLOX
  lists: true
  width_mult: 0.25
  depth_mult: 0.33
  YOLOX: {input_size: [128, 128], size_range: [4, 4]}
  YOLOXHead: {assigner: {name: SimOTAAssigner, use_vfl: false}, l1_epoch: 0, nms: *nms}
SSD:
  architecture: SSD
  targets: {NormalizeBox: {}, PadBox: {num_max_boxes: 4}, Permute: {}}
  SSD: {backbone: MobileNet, ssd_head: SSDHead, post_process: BBoxPostProcess}
  MobileNet: {feature_maps: [11, 13, 14, 15, 16, 17], with_extra_blocks: true}
  SSDHead: {kernel_size: 1, padding: 0}
  BBoxPostProcess: {decode: {name: SSDBox}, nms: *nms}
RetinaNet:
  <<: *dense
  architecture: RetinaNet
  lists: true
  RetinaNet: {backbone: ResNet, neck: FPN, head: RetinaHead}
  RetinaHead:
    conv_feat: {<<: *tower, name: RetinaFeat, norm_type: null}
    bbox_assigner: {name: MaxIoUAssigner, positive_overlap: 0.5, negative_overlap: 0.4}
    nms: *nms
FCOS:
  <<: *dense
  architecture: FCOS
  targets:
    Permute: {}
    Gt2FCOSTarget: {object_sizes_boundary: [64, 128, 256, 512], center_sampling_radius: 1.5, downsample_ratios: [8, 16, 32, 64, 128]}
  FPN: {out_channel: 256, spatial_scales: [0.125, 0.0625, 0.03125], extra_stage: 2, has_extra_convs: true, use_c5: false}
  FCOSHead: {fcos_feat: {<<: *tower, feat_in: 256, feat_out: 256, num_convs: 1}, nms: *nms}
GFL:
  <<: *dense
  architecture: GFL
  targets: {Permute: {}, Gt2GFLTarget: {num_classes: 5, grid_cell_scale: 8}}
  GFL: {backbone: ResNet, neck: FPN}
  GFLHead: {conv_feat: *tower, feat_in_chan: 32, nms: *nms}
TOOD:
  <<: *dense
  architecture: TOOD
  targets: {Permute: {}, PadGT: {}}
  TOOD: {backbone: ResNet, neck: FPN, head: TOODHead}
  TOODHead: {stacked_convs: 2, norm_groups: 4, nms: *nms}
PicoDet:
  architecture: PicoDet
  targets: {Permute: {}, PadGT: {}}
  PicoDet: {backbone: LCNet, neck: LCPAN, head: PicoHeadV2}
  LCNet: {scale: 0.35, feature_maps: [3, 4, 5]}
  LCPAN: {out_channels: 96}
  PicoHeadV2:
    conv_feat: {name: PicoFeat, feat_in: 96, share_cls_reg: true, use_se: true}
    loss_class: {name: VarifocalLoss, use_sigmoid: false}
    reg_max: 7
    cell_offset: 0.5
    nms: *nms
TTFNet:
  architecture: TTFNet
  targets: {Permute: {}, Gt2TTFTarget: {num_classes: 5}}
  TTFNet: {backbone: ResNet}
  ResNet: {<<: *resnet, return_idx: [0, 1, 2, 3]}
  TTFFPN: {planes: [64, 32, 32]}
  BBoxPostProcess: {decode: {name: TTFBox, max_per_img: 5}}
DETR:
  <<: *detr
  DETR: {backbone: ResNet, transformer: DETRTransformer, detr_head: DETRHead}
  ResNet: {<<: *resnet, return_idx: [3]}
  DETRTransformer: *encoder
DeformableDETR:
  <<: *detr
  use_focal_loss: true
  DETR: {backbone: ResNet, transformer: DeformableTransformer, detr_head: DeformableDETRHead}
  ResNet: *resnet
  DeformableTransformer: *encoder
