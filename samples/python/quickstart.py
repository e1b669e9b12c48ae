from feedline import fn, pipeline_def


@pipeline_def(batch_size=32, seed=1)
def training(root: str) -> object:
    files, labels = fn.readers.file(file_root=root, random_shuffle=True)
    images = fn.random_resized_crop(fn.decoders.image(files, device="auto"), size=224)
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), std=255), labels


for images, _labels in training("photos"):  # torch.from_dlpack(images) takes them with no copy
    print(len(images), "images")
