# The frameworks' CPU builds, for `./dev test --all`. PyPI's PyTorch would bring gigabytes of CUDA.
name: feedline-frameworks
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=*=cpu_generic*
  - torchvision=*=cpu*
  - jax
  - jaxlib=*=cpu*
  - numpy
  - pillow
  - pytest
  - tqdm
  - pip
  - pip:
      - paddlepaddle>=3.1
