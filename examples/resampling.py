"""How curved is the waiting time of Old Faithful? resampling.R is the same in R, and prints the same."""

from pathlib import Path

from glmpy import boot, boot_ci, cv_glm, glm, lm, prediction_error, read_data, sample, set_seed

geyser = read_data(Path(__file__).parents[1] / "data/faithful.csv")
set_seed(1)

# A validation split, then ten-fold and leave-one-out cross-validation.
train = sample(272, 136)
for degree in range(1, 5):
    half = lm("waiting ~ poly(eruptions, degree)", geyser, subset=train)
    held_out = prediction_error(half, geyser.drop(geyser.index[train]))
    fit = glm("waiting ~ poly(eruptions, degree)", geyser)
    folds, single = cv_glm(geyser, fit, K=10).delta[0], cv_glm(geyser, fit).delta[0]
    print(f"degree {degree}: split {held_out:.4f}, 10-fold {folds:.4f}, leave-one-out {single:.4f}")

# The bootstrap, for the slope of a straight line.
result = boot(lm("waiting ~ eruptions", geyser), R=999)
slope, error = result.t0["eruptions"], result.se["eruptions"]
low, high = boot_ci(result, type="bca", index="eruptions").iloc[0]
print(f"slope {slope:.4f}, standard error {error:.4f}, BCa interval {low:.4f} to {high:.4f}")
