# A very small PP-YOLOE for detector_training.py.
metric: COCO
num_classes: 2
epoch: 30
snapshot_epoch: 28
log_iter: 100
save_dir: output
worker_num: 0
use_gpu: false
use_ema: true
ema_decay: 0.5

architecture: YOLOv3
width_mult: 0.125
depth_mult: 0.33
YOLOv3: {backbone: CSPResNet, neck: CustomCSPPAN, yolo_head: PPYOLOEHead, post_process: null}
CSPResNet: {return_idx: [1, 2, 3], use_large_stem: true}
CustomCSPPAN: {out_channels: [384, 192, 128], act: swish, spp: true}
PPYOLOEHead:
  reg_max: 6
  static_assigner_epoch: 26
  static_assigner: {name: ATSSAssigner, topk: 4}
  nms: {name: MultiClassNMS, nms_top_k: 50, keep_top_k: 5, score_threshold: 0.05}

LearningRate:
  base_lr: 0.003
  schedulers: [!CosineDecay {max_epochs: 40}, !LinearWarmup {start_factor: 0.1, epochs: 1}]
OptimizerBuilder: {optimizer: {type: AdamW, weight_decay: 0.0005}, regularizer: null}

TrainDataset: &data
  name: COCODataSet
  dataset_dir: .
  image_dir: images
  anno_path: boxes.json
  data_fields: [image, gt_bbox, gt_class, is_crowd]
EvalDataset: *data
TestDataset: {name: ImageFolder, dataset_dir: ., anno_path: boxes.json}
TrainReader:
  sample_transforms: &steps
    - Decode: {}
    - Resize: {target_size: [64, 64], keep_ratio: false}
    - NormalizeImage: {mean: [0, 0, 0], std: [1, 1, 1]}
    - Permute: {}
  batch_transforms: [PadGT: {}]
  batch_size: 4
  shuffle: false
EvalReader: {sample_transforms: *steps, batch_size: 4}
TestReader: {sample_transforms: *steps, inputs_def: {image_shape: [3, 64, 64]}}
