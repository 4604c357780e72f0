site_name: paddleshim
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - running.md
  - migrating.md
  - testing.md
  - static.md
  - fluid.md
  - derivatives.md
  - models.md
  - ocr.md
  - torch.md
  - datasets.md
  - quantization.md
  - debugging.md
  - gpus.md
  - distributed.md
  - coverage.md
  - differences.md
  - paddle-bugs.md
  - performance.md
  - architecture.md
  - operators.md
  - changelog.md
