# One host, with a job on each of its GPUs. CUDA_VISIBLE_DEVICES narrows them. See docs/cluster.md.
__use_yte__: true
__definitions__:
  - from llard.workflow.gpus import visible_gpus
  - from llard.workflow.machine import host_megabytes

cores: all
resources:
  gpu: ?len(visible_gpus())
  mem_mb: ?host_megabytes()
keep-going: true
rerun-incomplete: true
