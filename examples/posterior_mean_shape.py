"""The posterior of a planar mean shape, from twelve synthetic specimens, by geoopt's Langevin sampler.

The likelihood is exp(-d² / 2σ²). Planar shape space looks the same from every point, so its normaliser
does not depend on the mean. The prior is uniform.
"""

import geoopt
import torch

import geo_skeleton as gk
from geo_skeleton.distributions import WrappedNormal

torch.manual_seed(0)
space, sigma = gk.KendallShapeSpace(5, 2, reversible=True), 0.05
house = torch.tensor([[0.0, 0], [2, 0], [2, 2], [1, 3], [0, 2]], dtype=torch.float64)
specimens = WrappedNormal(space, house, sigma).sample((12,))  # At this scale it is all but that law.

chains = geoopt.ManifoldParameter(specimens[0].repeat(300, 1, 1), manifold=space)
variance = sigma**2 / len(specimens)
sampler = geoopt.samplers.RSGLD([chains], epsilon=0.1 * variance)
for _ in range(200):
    sampler.step(lambda: -space.dist2(chains[:, None], specimens).sum() / (2 * sigma**2))

draws = chains.detach()
centre = gk.frechet_mean(space, draws)
distances = space.dist(centre, draws)
spread = (distances.square().mean() / space.dim).sqrt()
print(f"Posterior deviation {spread:.4f} rad in each direction; σ / √n is {variance**0.5:.4f}.")
print(f"The 95% credible ball has a radius of {distances.quantile(0.95):.3f} rad.")
print(f"The true shape lies {space.dist(centre, house):.3f} rad from its centre.")

assert abs(spread / variance**0.5 - 1) < 0.1
assert space.dist(centre, gk.frechet_mean(space, specimens)) < 0.3 * variance**0.5
