"""Find the quadrilateral of greatest area for its size, by Riemannian gradient descent. It is the square."""

import geoopt
import torch

import geo_skeleton as gk

space = gk.KendallShapeSpace(k_landmarks=4, ambient_dim=2)
kite = torch.tensor([[0.0, 0], [3, -1], [9, 0], [2, 2]], dtype=torch.float64)
square = torch.tensor([[0.0, 0], [1, 0], [1, 1], [0, 1]], dtype=torch.float64)

shape = geoopt.ManifoldParameter(space.projx(kite), manifold=space)
optimizer = geoopt.optim.RiemannianSGD([shape], lr=0.5, momentum=0.5)

for step in range(101):
    optimizer.zero_grad()
    x, y = shape.unbind(-1)
    area = (x * y.roll(-1) - y * x.roll(-1)).sum() / 2
    if step % 20 == 0:
        print(f"step {step:3}: area {area:.6f}, distance to the square {space.dist(shape, square):.1e}")
    (-area).backward()
    optimizer.step()

assert space.dist(shape, square) < 1e-8
