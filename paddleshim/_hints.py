"""Every name that is accepted and then ignored, because it only tunes Paddle's own engine.

A name belongs here only if it cannot change a result. Any other is honoured, or refused through
`_unsupported`. A function's own hints are in its docstring, and in the manual's list of them.
"""


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


#: Of any operator. So is any attribute that a record lacks, while it is unset.
ATTRIBUTES = _names("""
    op_role op_role_var op_namescope op_callstack op_device struct_name place place_type force_cpu
    use_cudnn use_mkldnn use_onednn mkldnn_data_type onednn_data_type is_test workspace_size_MB
    exhaustive_search Scale_x Scale_y Scale_in Scale_out Scale_in_eltwise Scale_weights scale_x
    scale_y scale_out data_format infer_flags stop_gradient inplace entry table_class diag_val
    fuse_brelu_threshold with_quant_attr skip_quant quantization_type bit_length weight_bits
    activation_bits out_threshold persistable origin_id chunk_id is_distributed remote_prefetch
    grad_inplace x_data_format y_data_format trainer_id slot
    entry_config @ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@ ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE
""")

#: By legacy operator: attributes that its callers pass, and that no release of Paddle reads.
UNREAD_ATTRIBUTES = {
    "arg_max": ("keep_dims",),
    "arg_min": ("keep_dims",),
    "center_loss": ("lambda",),
    "ftrl": ("learning_rate",),
    "generate_proposals": ("return_rois_num",),
    "hard_shrink": ("lambda",),
    "instance_norm": ("momentum",),
    "kron": ("axis",),
    "matmul_v2": ("axis",),
    "mine_hard_examples": ("neg_overlap",),
    "put_along_axis": ("include_self",),
    "randperm": ("device",),
    "reduce_as": ("dim",),
    "sampling_id": ("dtype",),
    "warprnnt": ("num_threads",),
}

#: Of `inference.Config`.
CONFIG_METHODS = _names("""
    delete_pass disable_mkldnn_fc_passes disable_onednn_fc_passes disable_onnxruntime
    enable_new_executor enable_onnxruntime enable_ort_optimization enable_memory_optim
    enable_tensorrt_memory_optim enable_tuned_tensorrt_dynamic_shape exp_disable_tensorrt_ops
    set_mkldnn_cache_capacity set_onednn_cache_capacity
    set_mkldnn_op set_onednn_op set_optim_cache_dir set_optimization_level
    set_tensorrt_optimization_level set_trt_dynamic_shape_info switch_ir_debug
    switch_use_feed_fetch_ops
""")

#: Of `distributed.passes`. They leave a program as it is.
PASSES = _names("""
    build_cinn fuse_adamw fuse_all_reduce fuse_bn_act fuse_bn_add_act fuse_elewise_add_act
    fuse_dot_product_attention fuse_gemm_epilogue fuse_optimizer fuse_relu_depthwise_conv
    fuse_resunit fused_attention fused_feedforward inplace_addto_op
""")

#: Of the launcher. Paddle reads them only in modes that are refused, or for its own reports.
LAUNCH_OPTIONS = _names("""
    log_level enable_gpu_log sort_ip max_restart elastic_timeout with_gloo
""")

#: Of `DistributedStrategy`, with their defaults.
STRATEGY_SETTINGS = {
    "build_strategy": None,
    "conv_workspace_size_limit": 512,
    "cudnn_batchnorm_spatial_persistent": False,
    "cudnn_exhaustive_search": False,
    "execution_strategy": None,
    "find_unused_parameters": False,
    "fuse_all_reduce_ops": True,
    "fuse_grad_merge": False,
    "fuse_grad_size_in_MB": 32,
    "fuse_grad_size_in_num": 8,
    "hierarchical_allreduce_inter_nranks": 1,
    "last_comm_group_size_MB": 1.0,
    "nccl_comm_num": 1,
    "split_data": True,
    "sync_nccl_allreduce": True,
    "use_hierarchical_allreduce": False,
    "without_graph_optimization": True,
}

#: Of `set_flags`, with their defaults.
FLAGS: dict[str, object] = {
    # Memory
    "allocator_strategy": "auto_growth",
    "auto_growth_chunk_size_in_mb": 0,
    "eager_delete_scope": True,
    "eager_delete_tensor_gb": 0.0,
    "fast_eager_deletion_mode": True,
    "fraction_of_cpu_memory_to_use": 1.0,
    "fraction_of_cuda_pinned_memory_to_use": 0.5,
    "fraction_of_gpu_memory_to_use": 0.92,
    "free_idle_chunk": False,
    "initial_cpu_memory_in_mb": 500,
    "initial_gpu_memory_in_mb": 0,
    "max_inplace_grad_add": 0,
    "memory_fraction_of_eager_deletion": 1.0,
    "reallocate_gpu_memory_in_mb": 0,
    "use_pinned_memory": True,
    "use_shm_cache": False,
    "use_stream_safe_cuda_allocator": True,
    "dataloader_use_file_descriptor": False,
    "use_system_allocator": False,
    "init_allocated_mem": False,
    "free_when_no_cache_hit": False,
    # The executors of Paddle 1.x
    "cpu_deterministic": False,
    "enable_parallel_graph": False,
    "inner_op_parallelism": 0,
    # The choice of kernels
    "conv2d_disable_cudnn": False,
    "conv_workspace_size_limit": 512,
    "cudnn_batchnorm_spatial_persistent": False,
    "cudnn_exhaustive_search_times": -1,
    "einsum_opt": False,
    "enable_api_kernel_fallback": True,
    "gemm_use_half_precision_compute_type": False,
    "paddle_num_threads": 1,
    "sort_sum_gradient": False,
    "use_autotune": False,
    "use_fast_math": False,
    "use_mkldnn": False,
    "use_onednn": False,
    "use_stride_compute_kernel": True,
    # The executor and the compiler
    "deny_cinn_ops": "",
    "enable_cse_in_dy2st": True,
    "enable_pir_in_executor": True,
    "enable_pir_with_pt_in_dy2st": True,
    "new_executor_sequential_run": False,
    "new_executor_serial_run": False,
    "new_executor_static_build": False,
    "new_executor_use_inplace": False,
    "new_executor_use_local_scope": True,
    "pir_apply_inplace_pass": True,
    "prim_all": False,
    "prim_backward": False,
    "prim_enable_dynamic": False,
    "prim_forward": False,
    "prim_forward_blacklist": "",
    "use_cinn": False,
    # Communication
    "fuse_parameter_groups_size": 1,
    "fuse_parameter_memory_size": -1.0,
    "sync_nccl_allreduce": True,
    # Reports
    "benchmark": False,
    "call_stack_level": 1,
}
