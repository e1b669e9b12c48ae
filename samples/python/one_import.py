from torchvision import datasets, transforms

from feedline.plugin.pytorch import DataLoader  # In place of torch.utils.data's.

preset = transforms.Compose(
    [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
)
loader = DataLoader(datasets.ImageFolder("photos", preset), 256, shuffle=True, pin_memory=True)
for images, _labels in loader:  # With a GPU, the images are decoded there and stay there.
    print(len(images), "images")
