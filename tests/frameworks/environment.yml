# The frameworks' CPU builds, for `./dev test --all`. PyPI's PyTorch would bring gigabytes of CUDA.
name: feedline-frameworks
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch=*=cpu_generic*
  - torchvision=*=cpu*
  - lightning
  - timm
  - pycocotools
  - numpy
  - pillow<13  # Later ones round some resizes in another order, which is not the reference.
  - pytest
  - scipy
  - tqdm
  - pip
  - pip:
      - av
      - opencv-python-headless
      - pillow<13  # Or else pillow-heif brings a later one.
      - pillow-avif-plugin
      - pillow-heif
      - kaldi-native-fbank
      - transformers==5.24.1  # Later ones refuse conda-forge's huggingface_hub, which timm brings.
      - tokenizers<0.24
      - polars
      - jax  # conda-forge's cannot load after Paddle, which brings another oneDNN.
      - paddlepaddle>=3.1
      - accelerate
      - datasets
      - torchdata
      - webdataset
      - clu
      - tensorflow-cpu
      - nvidia-dali-cuda130==2.4.*
