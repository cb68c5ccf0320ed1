"""Someone else's cross-validation loop, written from the method with none of colorpoly's bucket code."""

import numpy as np

GRIDS = ("girly_grid", "masc_grid", "age_grid", "mood_grid")


class Pipeline:
    def __init__(self, sessions):
        self.gender, self.targets = sessions.gender, {"age_grid": sessions.age, "mood_grid": sessions.mood}
        self.deltas = np.zeros((len(sessions), 512))
        every = np.arange(len(sessions))

        def add(colours, value):
            self.deltas[every, colours.astype(int) // 32 @ [64, 8, 1]] += value

        for slot in range(64):
            add(sessions.offered[:, slot], -0.1 * (sessions.picks[:, slot // 4] != slot % 4))
        for colours in (*sessions.r1.transpose(1, 0, 2), *sessions.r2.transpose(1, 0, 2), sessions.final):
            add(colours, 0.1 * 48 / 21)

    def grid(self, name, rows, dtype=np.float64, style="mean", centre_on=None):
        rows = np.asarray(rows)
        if name not in self.targets:
            terms = self.deltas[rows[self.gender[rows] == (name == "girly_grid")]].astype(dtype)
        else:
            deltas, target = self.deltas[rows].astype(dtype), self.targets[name][rows].astype(dtype)
            if style == "one pass":
                return (target[:, None] * deltas).mean(axis=0) - target.mean() * deltas.mean(axis=0)
            centre = (
                target.mean() if centre_on is None else self.targets[name][centre_on].mean().astype(dtype)
            )
            terms = (target - centre)[:, None] * deltas
        if style == "pairwise":
            return np.ascontiguousarray(terms.T).mean(axis=1)
        if style == "product":
            return np.full(len(terms), 1 / len(terms), dtype) @ terms
        return terms[:: -1 if style == "backwards" else 1].mean(axis=0)

    def grids(self, rows, names=GRIDS, **how):
        return {name: self.grid(name, rows, **how).tolist() for name in names}

    def folds(self, rows, random, k=5, **how):
        parts = np.array_split(random.permutation(rows), k)
        fits = [np.setdiff1d(rows, part) for part in parts]
        return [
            {
                "name": f"fold-{i + 1}",
                "fit": fit.tolist(),
                "scored": sorted(part.tolist()),
                "grids": self.grids(fit, **how),
            }
            for i, (fit, part) in enumerate(zip(fits, parts, strict=True))
        ]
