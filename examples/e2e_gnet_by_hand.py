"""Assemble E2E-GNet from its layers, and train it on synthetic exercises with geoopt's optimizer."""

import geoopt
import torch
from torch import nn

from geo_skeleton import datasets
from geo_skeleton.nn import DistortionMinimization, GeometricTransform, LogMap, PreShapeProjection

FRAMES = 32


class Network(nn.Module):
    def __init__(self, joints, classes):
        super().__init__()
        self.geometry = nn.Sequential(
            PreShapeProjection(joints),
            GeometricTransform(FRAMES, joints, spread=0.0),  # a learned rotation for each frame
            LogMap(joints, reference=0),
            DistortionMinimization(FRAMES, joints),
        )
        self.convolution = nn.Sequential(
            nn.Conv1d(3 * joints, 128, 3, stride=2), nn.ReLU(), nn.Dropout(0.5), nn.MaxPool1d(2)
        )
        self.lstm = nn.LSTM(128, 12, batch_first=True, bidirectional=True)
        self.classifier = nn.Sequential(
            nn.Flatten(), nn.Linear(7 * 24, 32), nn.Dropout(0.5), nn.ReLU(), nn.Linear(32, classes)
        )

    def forward(self, joints):
        channels = self.geometry(joints).flatten(2).mT  # (N, 3k, T)
        return self.classifier(self.lstm(self.convolution(channels).mT)[0])


torch.manual_seed(0)
data = datasets.synthetic_exercises()
split = datasets.splits(data)[0]
x = torch.from_numpy(datasets.prepare(data, FRAMES)[:, :, 0])
y = torch.from_numpy(data.labels)

network = Network(data.skeleton.num_joints, len(data.class_names))
optimizer = geoopt.optim.RiemannianAdam(network.parameters(), lr=3e-3)
for _ in range(20):
    for batch in torch.from_numpy(split.train)[torch.randperm(len(split.train))].split(16):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
        optimizer.step()

hits = network.eval()(x[split.test]).argmax(1) == y[split.test]
print(f"Accuracy on unseen synthetic subjects: {hits.float().mean():.0%}")
rotations = network.geometry[1].weight
print("The GTL's weights are still rotations:", rotations.manifold.check_point_on_manifold(rotations))
