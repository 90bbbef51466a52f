"""Flow matching on shape space: learn to carry a wide wrapped normal to two kinds of synthetic tetrahedra.

A network learns the velocity of the geodesics from noise to data. It sees each shape turned onto one
reference, so that no pose can matter to it.
"""

import torch

import geo_skeleton as gk
from geo_skeleton.distributions import WrappedNormal

torch.manual_seed(0)
space, reference = gk.KendallShapeSpace(4, 3), torch.eye(4, 3)
kinds = reference * torch.tensor([[[2.0, 1, 1]], [[1, 1, 2.5]]])
noise, data = WrappedNormal(space, reference, 0.15), WrappedNormal(space, kinds, 0.02)
network = torch.nn.Sequential(
    torch.nn.Linear(13, 64),
    torch.nn.SiLU(),
    torch.nn.Linear(64, 64),
    torch.nn.SiLU(),
    torch.nn.Linear(64, 12),
)


def velocity(x, t):
    features = torch.cat([8 * (x - noise.loc).flatten(1), 4 * t[:, None] - 2], 1)
    return space.proju(x, network(features).view_as(x) / 4)


optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 600)
for _ in range(600):
    ends, t = data.sample((128,)).flatten(0, 1), 0.99 * torch.rand(256)
    x = space.align(reference, space.geodesic(t, noise.sample((256,)), ends))
    target = space.logmap(x, ends) / (1 - t[:, None, None])
    optimizer.zero_grad()
    (velocity(x, t) - target).square().sum((1, 2)).mean().backward()
    optimizer.step()
    schedule.step()

x = noise.sample((1000,))
before = space.cdist(x, kinds).amin(1).median()
with torch.no_grad():
    for step in range(40):
        x = space.align(reference, x)
        x = space.expmap(x, velocity(x, torch.full((1000,), step / 40)) / 40)

distances, kind = space.cdist(x, kinds).min(1)
ideal = space.dist(kinds, data.sample((500,))).median()
print(f"Distance to the nearer kind: {before:.3f} before, {distances.median():.3f} after; data {ideal:.3f}.")
print(f"{kind.float().mean():.0%} of the new shapes are of the second kind, against half of the data.")

assert distances.median() < 1.5 * ideal
assert 0.4 < kind.float().mean() < 0.6
