"""Fitting a detector's two SVMs to features, and making the RBF one small."""

from collections.abc import Iterable

import torch
from sklearn.svm import SVC, LinearSVC
from torch import Tensor
from torch.nn import functional

from edgecount.models.hog_svm import HogSvm, Rbf

LINEAR_COST, RBF_COST = 1.5, 5.0
"""C. The linear one is divided by the features' variance, so that it holds for any number of them."""
GATE_PASSES = 0.004
"""The share of a scene's windows that the linear stage passes. It sets the detector's speed."""
LOWEST_GATE = -0.8
"""Just inside the margin, so that plain scenes cannot bring it down to a blank window's score."""
COMPONENTS = 192
SPREAD = 0.7
"""The kernel's gamma times the features' variance."""
REDUCING_STEPS = 10_000


@torch.no_grad()
def fit_linear(network: HogSvm, features: Tensor, is_object: Tensor) -> None:
    mean = features.mean(dim=0)
    cost = LINEAR_COST / float(features.var(dim=0).sum() + 1e-6)
    svm = LinearSVC(C=cost, dual=False, tol=1e-3).fit((features - mean).numpy(), is_object.numpy())
    network.linear.weight.copy_(torch.from_numpy(svm.coef_))
    network.linear.bias.copy_(float(svm.intercept_[0]) - network.linear.weight @ mean)


@torch.no_grad()
def fit_gate(network: HogSvm, scenes: Iterable[Tensor]) -> None:
    scores = torch.cat([network.dense_scores(network.hog(scene)).flatten() for scene in scenes])
    network.gate.copy_(scores.quantile(1 - GATE_PASSES).clamp(min=LOWEST_GATE))


@torch.no_grad()
def fit_rbf(features: Tensor, is_object: Tensor) -> Rbf:
    """On the features' principal components, with all its support vectors."""
    mean = features.mean(dim=0)
    variances, axes = torch.linalg.eigh((features - mean).T.cov())
    axes = axes.flip(1)[:, :COMPONENTS] * (SPREAD / (variances[-COMPONENTS:].sum() + 1e-6)).sqrt()
    svm = SVC(C=RBF_COST, gamma=1, cache_size=1000).fit(((features - mean) @ axes).numpy(), is_object.numpy())
    rbf = Rbf(len(axes), axes.shape[1], len(svm.support_))
    values = axes.T, -mean @ axes, svm.support_vectors_, svm.dual_coef_[0], svm.intercept_
    _assign(rbf, *(torch.as_tensor(value) for value in values))
    return rbf


def reduce(full: Rbf, examples: Iterable[Tensor], components: int, vectors: int) -> Rbf:
    """A reduced set (Burges, 1996): a few vectors in few dimensions, moved to score as `full` does.

    `examples` are batches of features, like those that it will meet. They need no labels.
    """
    with torch.no_grad():
        points = torch.cat([full.project(features) for features in examples])
        wanted = torch.cat([full.score(batch) for batch in points.split(4096)])
        small = Rbf(points.shape[1], components, vectors)
        first = torch.eye(components, points.shape[1])
        chosen = full.vectors[torch.randint(len(full.vectors), (vectors,))] @ first.T
        _assign(small, first, torch.zeros(components), chosen, torch.zeros(vectors), full.offset)

    groups = [
        {"params": [*small.project.parameters(), small.vectors]},
        {"params": [small.weights, small.offset]},
    ]
    optimizer = torch.optim.Adam(groups, fused=True)
    steps = min(REDUCING_STEPS, len(points) // 10 + 300)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimizer, [0.004, 0.04], total_steps=steps)
    with torch.enable_grad():
        # The score matters most near the boundary.
        for batch in torch.exp(-wanted.abs()).multinomial(steps * 512, replacement=True).split(512):
            optimizer.zero_grad()
            functional.mse_loss(small(points[batch]), wanted[batch]).backward()
            optimizer.step()
            rates.step()

    with torch.no_grad():
        whole = Rbf(full.project.in_features, components, vectors)
        projection = small.project.weight @ full.project.weight, small.project(full.project.bias)
        _assign(whole, *projection, small.vectors, small.weights, small.offset)
    return whole


def _assign(rbf: Rbf, *values: Tensor) -> None:
    names = "project.weight", "project.bias", "vectors", "weights", "offset"
    rbf.load_state_dict(dict(zip(names, values, strict=True)))
