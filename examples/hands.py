"""A shape analysis of 52 hands in two poses, drawn in hands.png. It needs the geomstats extra.

The hands come with geomstats, from the SHREC 2017 data set of De Smedt et al.
"""

import matplotlib.pyplot as plt
from geomstats.datasets.utils import load_hands
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import geo_skeleton as gk
from geo_skeleton import plot
from geo_skeleton.learning import TangentSpace
from geo_skeleton.statistics import mean_difference_test

hands, poses, bones = load_hands()
space = gk.KendallShapeSpace(*hands.shape[1:])
grab, expand = hands[poses == 0], hands[poses == 1]

test = mean_difference_test(space, grab, expand)
print(f"The two mean poses are {test.statistic:.3f} rad apart (p = {test.pvalue:.3f}).")

classifier = make_pipeline(TangentSpace(), LogisticRegression(C=100))
print(f"Five-fold accuracy from shape alone: {cross_val_score(classifier, hands, poses).mean():.0%}")

pca = make_pipeline(TangentSpace(), PCA(n_components=3))
scores = pca.fit_transform(hands)

_, axes = plt.subplots(2, 2, figsize=(12, 9), layout="constrained")
plot.overlay(hands, bones, ax=axes[0, 0])
plot.scores(
    scores,
    [("grab", "expand")[pose] for pose in poses],
    shares=pca[-1].explained_variance_ratio_,
    ax=axes[0, 1],
)
plot.modes(pca, bones, count=2, ax=axes[1, 0])
plot.geodesic(gk.frechet_mean(space, grab), gk.frechet_mean(space, expand), bones, steps=4, ax=axes[1, 1])
plt.savefig("hands.png")
print("Wrote hands.png")
