"""Reference implementations: the papers' formulas in vectorised NumPy, with n x n relations and no fuzzysel import.

Tests compare the compiled selectors with these, and the benchmarks time them where no other implementation exists.
So they keep running relations and sums, as an efficient NumPy implementation would.

A function that is named after a selector is looked up by that name. It takes `X` of shape (n_rows, n_features), the
class codes `y`, the maximum subset size `k` and the indices of the `nominal` features. It returns the selected
features and their scores, as two lists in selection order. With the suffix `_regression`, `y` is a continuous target.
"""

from itertools import combinations

import numpy as np
from scipy.special import entr

TOLERANCE = 1e-12
RELATIVE_TOLERANCE = 1e-9  # for comparing a value with a centre or a cut point
MIN_GAIN = 0.001  # the default stopping threshold of fisen, frfs and handi

RELATIONS = {
    "linear": lambda difference, sigma: 1 - difference,
    "gaussian": lambda difference, sigma: np.exp(-(difference**2) / (2 * sigma**2)),
    "triangular": lambda difference, sigma: np.maximum(0, 1 - difference / sigma),
}
T_NORMS = {
    "min": lambda R: np.min(R, axis=0),
    "product": lambda R: np.prod(R, axis=0),
    "lukasiewicz": lambda R: np.maximum(0, np.sum(R, axis=0) - len(R) + 1),
}


def scale_min_max(X):
    ranges = np.ptp(X, axis=0)
    return (X - X.min(0)) / np.where(ranges > 0, ranges, 1)


def encode_one_hot(x):
    return (x == np.unique(x)[:, None]).astype(float)


def compute_pairwise_distances(X, f, nominal=(), mismatch_distance=1.0):
    column = X[:, f]
    if f in nominal:
        return np.where(column[:, None] == column, 0.0, mismatch_distance)
    return abs(column[:, None] - column)


def compute_scaled_distances(X, nominal):
    return [compute_pairwise_distances(scale_min_max(X), f, nominal) for f in range(X.shape[1])]


def compute_target_similarity(y):
    return 1 - abs(y[:, None] - y) / np.ptp(y)


def compute_continuous_dependency(R_B, R_d):
    """Compute the mean over y of POS(y) = max over x of min over z of I(R_B(z, y), R_d(x, z))."""
    return np.mean([np.minimum(1, 1 - row_relation + R_d).min(1).max() for row_relation in R_B])


def find_best_feature(scores):
    """Return the lowest key of the dict `scores` among those tied for the highest value."""
    best_score = max(scores.values())
    threshold = best_score - TOLERANCE * max(1, abs(best_score))
    return min(f for f, score in scores.items() if score >= threshold)


def select_greedily(d, k, score, stop=None, added=None):
    """Select up to `k` of `d` features by forward search.

    Each step maximises ``score(feature, selected)``. The search ends, without the best feature, if
    ``stop(selected, scores, new_score)`` is true. ``added(feature)`` is called after each selection.
    """
    selected = []
    scores = []
    while len(selected) < min(k, d):
        candidate_scores = {f: score(f, selected) for f in range(d) if f not in selected}
        best = find_best_feature(candidate_scores)
        if stop and stop(selected, scores, candidate_scores[best]):
            break
        selected.append(best)
        scores.append(candidate_scores[best])
        if added:
            added(best)
    return selected, scores


def select_top_k(scores, k):
    return select_greedily(len(scores), k, lambda f, _: scores[f])


def make_min_gain_stopping_rule(delta):
    """Make a rule that stops before a gain of at most `delta`, after the first feature."""

    def should_stop(_, scores, new_score):
        return bool(scores) and new_score - scores[-1] <= delta + TOLERANCE

    return should_stop


def make_no_gain_stopping_rule(delta, empty_score=0):
    """Make a rule that stops before a gain of at most `delta`, once the score exceeds `empty_score` by more."""

    def should_stop(_, scores, new_score):
        has_gained = bool(scores) and scores[-1] > empty_score + delta + TOLERANCE
        return has_gained and new_score - scores[-1] <= delta + TOLERANCE

    return should_stop


def make_running_minimum(relations):
    """Return the relation of the selected features, and a callback that adds a feature to it in place."""
    current = np.ones_like(relations[0])
    return current, lambda f: np.minimum(current, relations[f], out=current)


def compute_entropy(*columns):
    _, counts = np.unique(np.column_stack(columns), axis=0, return_counts=True)
    return entr(counts / len(columns[0])).sum() / np.log(2)


def compute_mutual_information(a, b, *conditions):
    """Compute I(a; b | conditions), where `a` and `b` are lists of columns."""
    return (
        compute_entropy(*a, *conditions)
        + compute_entropy(*b, *conditions)
        - compute_entropy(*a, *b, *conditions)
        - (compute_entropy(*conditions) if conditions else 0)
    )


def select_by_information_criterion(name, X, y, k):
    I = compute_mutual_information  # noqa: E741

    def compute_wrfs_term(f, s):
        J = I([f, s], [y])
        weighted_relevance = 0
        if abs(J) > TOLERANCE:
            weighted_relevance = (I([f], [y]) * I([f], [y], s) + I([s], [y]) * I([s], [y], f)) / J
        return weighted_relevance - I([f], [s])

    # Functions of the candidate column f, the selected columns S and the relevance r = I(f; y).
    criteria = {
        "mim": lambda f, S, r: r,
        "mifs": lambda f, S, r: r - sum(I([f], [s]) for s in S),
        "mifs-u": lambda f, S, r: r - sum(I([s], [y]) / compute_entropy(s) * I([f], [s]) for s in S),
        "mrmr": lambda f, S, r: r - np.mean([I([f], [s]) for s in S]),
        "cife": lambda f, S, r: r - sum(I([f], [s]) - I([f], [s], y) for s in S),
        "mri": lambda f, S, r: r + sum(I([f], [y], s) + I([s], [y], f) for s in S),
        "jmi": lambda f, S, r: sum(I([f, s], [y]) for s in S),
        "jmim": lambda f, S, r: min(I([f, s], [y]) for s in S),
        "cmim": lambda f, S, r: min(I([f], [y], s) for s in S),
        "capped cmim": lambda f, S, r: min(r, *(I([f], [y], s) for s in S)),
        "wrfs": lambda f, S, r: sum(compute_wrfs_term(f, s) for s in S),
    }

    def score_candidate(f, selected):
        relevance = I([X[:, f]], [y])
        return criteria[name](X[:, f], list(X.T[selected]), relevance) if selected else relevance

    return select_greedily(X.shape[1], k, score_candidate)


def compute_table_information(table):
    return (entr(table.sum(0)).sum() + entr(table.sum(1)).sum() - entr(table).sum()) / np.log(2)


def compute_shrinkage_information(x, conditions, y, conditional, corrected):
    m = len(y)
    value_tuples, rows = np.unique(np.column_stack([*conditions, x]), axis=0, return_inverse=True)
    p = np.zeros((len(value_tuples), y.max() + 1))
    np.add.at(p, (rows, y), 1 / m)
    u = p.sum(1, keepdims=True)
    v = p.sum(0, keepdims=True)
    q = u * v
    t = u + v
    e = 0 if corrected else 4 * p**2 * (u - p) * (v - p)
    N = (p * (1 - p) / m - p * ((m - 1) * (t - 2 * q) + 1 - p) / m**2).sum()
    P = ((m - 1) * p**2 + p) / m
    R = p * ((m - 1) * (m - 2) * q + (m - 1) * (t + p) + 1) / m**2
    Q = (
        (m - 1) * (m - 2) * ((m - 3) * (q**2 + e) + q * (t + 4 * p))
        + (m - 1) * (2 * p * t + 2 * p**2 + q)
        + p
    )
    D = (P + Q / m**3 - 2 * R).sum()
    L = np.clip(N / D, 0, 1) if D > 0 else 1
    table = L * q + (1 - L) * p
    if not (conditional and len(conditions)):
        return compute_table_information(table)
    _, condition_codes = np.unique(value_tuples[:, :-1], axis=0, return_inverse=True)
    marginal_table = np.zeros_like(table)
    np.add.at(marginal_table, condition_codes, table)
    return compute_table_information(table) - compute_table_information(marginal_table)


def select_third_order(X, y, k, conditional, corrected):
    def score_candidate(f, selected):
        subsets = combinations(selected, 2) if len(selected) > 1 else [selected]
        terms = [
            compute_shrinkage_information(X[:, f], X.T[list(subset)], y, conditional, corrected)
            for subset in subsets
        ]
        return min(terms) if conditional else sum(terms)

    return select_greedily(X.shape[1], k, score_candidate)


def compute_similarity_entropies(X, y, nominal=(), p=2):
    Z = scale_min_max(X).clip(1e-4, 1)
    entropies = []
    for f in range(X.shape[1]):
        if f in nominal:
            s = np.array([(X[y == c, f] == X[:, f, None]).mean(1) for c in np.unique(y)])
        else:
            ideals = [Z[y == c, f].mean() for c in np.unique(y)]
            s = np.array([(1 - abs(Z[:, f] ** p - ideal**p)) ** (1 / p) for ideal in ideals])
        entropies.append((entr(s) + entr(1 - s)).sum())
    return np.array(entropies)


def fuzzy_entropy(X, y, k, nominal=()):
    return select_top_k(compute_similarity_entropies(X, y, nominal), k)


def relieff(X, y, k, nominal=(), neighbours=10, ties="fractional"):
    n_rows, n_features = X.shape
    Z = scale_min_max(X)
    priors = np.bincount(y) / n_rows
    differences = np.array([compute_pairwise_distances(Z, f, nominal) for f in range(n_features)])
    distances = differences.sum(0).round(11)  # so that rounding errors do not break ties
    scores = np.zeros(n_features)
    for i in range(n_rows):
        for c in np.unique(y):
            class_rows = [j for j in np.argsort(distances[i], kind="stable") if y[j] == c and j != i]
            if class_rows:
                weight = -1 if c == y[i] else priors[c] / (1 - priors[y[i]])
                class_distances = distances[i, class_rows]
                is_neighbour = np.arange(len(class_rows)) < neighbours
                row_weights = is_neighbour.astype(float)
                if ties == "fractional":
                    is_tied = class_distances == class_distances[is_neighbour].max()
                    row_weights[is_tied] = is_neighbour[is_tied].mean()
                scores += weight * np.average(differences[:, i, class_rows], 1, row_weights) / n_rows
    return select_top_k(scores, k)


def relieff_regression(X, y, k, nominal=(), neighbours=10, ties="fractional"):
    n_rows = len(y)
    differences = np.array(compute_scaled_distances(X, nominal))
    target_differences = 1 - compute_target_similarity(y)
    distances = differences.sum(0).round(11)  # so that rounding errors do not break ties
    influence = np.zeros((n_rows, n_rows))
    for i in range(n_rows):
        other_rows = [j for j in np.argsort(distances[i], kind="stable") if j != i]
        is_neighbour = np.arange(n_rows - 1) < neighbours
        influence[i, other_rows] = is_neighbour
        if ties == "fractional":
            is_tied = distances[i, other_rows] == distances[i, other_rows][is_neighbour].max()
            influence[i, np.array(other_rows)[is_tied]] = is_neighbour[is_tied].mean()
    influence /= influence.sum(1, keepdims=True)
    n_dc = (influence * target_differences).sum()
    n_da = (influence * differences).sum((1, 2))
    n_dc_da = (influence * target_differences * differences).sum((1, 2))
    return select_top_k(n_dc_da / n_dc - (n_da - n_dc_da) / (n_rows - n_dc), k)


def multisurf(X, y, k, nominal=()):
    differences = np.array(compute_scaled_distances(X, nominal))
    scores = np.zeros(X.shape[1])
    for i in range(len(y)):
        distances = differences[:, i].sum(0)
        is_other = np.arange(len(y)) != i
        radius = distances[is_other].mean() - distances[is_other].std() / 2 - TOLERANCE
        is_near = is_other & (distances < radius)
        is_hit = is_near & (y == y[i])
        is_miss = is_near & (y != y[i])
        for sign, mask in [(-1, is_hit), (1, is_miss)]:
            scores += sign * differences[:, i, mask].sum(1) / max(mask.sum(), 1) / len(y)
    return select_top_k(scores, k)


def fwrfs(X, y, k, nominal=(), scale=True):
    if scale:
        X = scale_min_max(X)
    n_rows, n_features = X.shape
    same_class = (y[:, None] == y).astype(float)
    E = [np.exp(-compute_pairwise_distances(X, f, nominal, np.inf)) for f in range(n_features)]

    def compute_entropies(relation):
        """Compute the entropy of `relation`, and its joint entropy with the class."""
        entropy = np.log2(n_rows / relation.sum(1)).mean()
        joint_entropy = np.log2(n_rows / np.einsum("ij,ij->i", relation, same_class)).mean()
        return entropy, joint_entropy

    h_class, _ = compute_entropies(same_class)
    h, h_with_class = np.array([compute_entropies(relation) for relation in E]).T
    r = h + h_class - h_with_class
    totals = np.zeros(n_features)

    def score_candidate(f, selected):
        if not selected:
            return r[f]
        s = selected[-1]
        h_pair, h_pair_with_class = compute_entropies(np.minimum(E[f], E[s]))
        J = h_pair + h_class - h_pair_with_class
        weighted_relevance = (r[f] * (J - r[s]) + r[s] * (J - r[f])) / J if abs(J) > TOLERANCE else 0
        redundancy = h[f] + h[s] - h_pair
        totals[f] += weighted_relevance - redundancy
        return totals[f]

    return select_greedily(n_features, k, score_candidate)


def l_frfs(X, y, k, nominal=(), scale=True):
    if scale:
        X = scale_min_max(X)
    is_enemy = y[:, None] != y
    E = [np.exp(-compute_pairwise_distances(X, f, nominal, np.inf)) * is_enemy for f in range(X.shape[1])]
    current, add_feature = make_running_minimum(E)

    def score_candidate(f, _):
        return (1 - np.minimum(current, E[f]).max(1)).mean()

    def should_stop(_, scores, new_score):
        previous_score = scores[-1] if scores else 0
        return new_score - previous_score <= TOLERANCE

    return select_greedily(len(E), k, score_candidate, should_stop, add_feature)


def l_frfs_regression(X, y, k, nominal=(), scale=True):
    if scale:
        X = scale_min_max(X)
    R_d = compute_target_similarity(y)
    E = [np.exp(-compute_pairwise_distances(X, f, nominal, np.inf)) for f in range(X.shape[1])]
    current, add_feature = make_running_minimum(E)
    empty_score = compute_continuous_dependency(current, R_d)

    def score_candidate(f, _):
        return compute_continuous_dependency(np.minimum(current, E[f]), R_d)

    def should_stop(_, scores, new_score):
        previous_score = scores[-1] if scores else empty_score
        return new_score - previous_score <= TOLERANCE

    return select_greedily(len(E), k, score_candidate, should_stop, add_feature)


def ffs_rrd(X, y, k, nominal=(), scale=True):
    ranking, _ = fwrfs(X, y, k, nominal, scale)
    reduct, _ = l_frfs(X, y, k, nominal, scale)

    def get_rank(f, order):
        return order.index(f) + 1 if f in order else np.inf

    best_ranks = {f: min(get_rank(f, ranking), get_rank(f, reduct)) for f in {*ranking, *reduct}}
    selected = sorted(best_ranks, key=lambda f: (best_ranks[f], get_rank(f, ranking)))[:k]
    return selected, [best_ranks[f] for f in selected]


def compute_neighbourhoods(X, y, nominal, cut, decide_by_granule):
    """Return each feature's relation, the relation of all features, and the fuzzy decision."""
    X = scale_min_max(X)
    R = [1 - compute_pairwise_distances(X, f, nominal) for f in range(X.shape[1])]
    full_relation = np.minimum.reduce(R)
    W = np.where(full_relation >= cut - TOLERANCE, full_relation, 0) if decide_by_granule else full_relation
    decision = W @ np.eye(y.max() + 1)[y] / W.sum(1, keepdims=True)
    return R, full_relation, decision


def fnce(X, y, k, nominal=(), alpha=0.1, beta=0.05, reading="radius"):
    cut = 1 - alpha if reading == "radius" else alpha
    R, full_relation, decision = compute_neighbourhoods(X, y, nominal, cut, reading == "radius")

    def compute_conditional_entropy(relation):
        in_granule = relation >= max(cut - TOLERANCE, TOLERANCE)
        M = np.array(
            [np.count_nonzero(in_granule & (relation <= limit), axis=1) for limit in decision.T + TOLERANCE]
        )
        N = np.count_nonzero(in_granule, axis=1)
        return entr(M / N).sum() / np.log(2) / len(y)

    # The two smallest relations of each pair give every leave-one-out relation.
    smallest = np.ones_like(full_relation)
    second_smallest = np.ones_like(full_relation)
    for relation in R:
        second_smallest = np.minimum(second_smallest, np.maximum(smallest, relation))
        smallest = np.minimum(smallest, relation)
    full_entropy = compute_conditional_entropy(full_relation)
    leave_one_out_entropies = np.empty(len(R))
    for f, relation in enumerate(R):
        reduced_relation = np.where(relation == full_relation, second_smallest, full_relation)
        leave_one_out_entropies[f] = compute_conditional_entropy(reduced_relation)
    can_be_first = leave_one_out_entropies >= leave_one_out_entropies.max() - TOLERANCE
    current, add_feature = make_running_minimum(R)

    def score_candidate(f, selected):
        if selected or can_be_first[f]:
            return -compute_conditional_entropy(np.minimum(current, R[f]))
        return -np.inf

    def should_stop(selected, scores, _):
        return bool(selected) and -scores[-1] - full_entropy <= beta + TOLERANCE

    selected, scores = select_greedily(len(R), k, score_candidate, should_stop, add_feature)
    return selected, [-score for score in scores]


def fisen(X, y, k, nominal=()):
    radius = 0.25
    X = scale_min_max(X)
    same_class = (y[:, None] == y).astype(float)
    R = [np.maximum(0, 1 - compute_pairwise_distances(X, f, nominal) / radius) for f in range(X.shape[1])]
    current, add_feature = make_running_minimum(R)

    def score_candidate(f, _):
        relation = np.minimum(current, R[f])
        return -np.log2(relation.sum(1) / np.einsum("ij,ij->i", relation, same_class)).mean()

    selected, scores = select_greedily(
        len(R), k, score_candidate, make_min_gain_stopping_rule(MIN_GAIN), add_feature
    )
    return selected, [-score for score in scores]


def fnrs(X, y, k, nominal=(), cut=0.85, inclusion=1):
    R, _, decision = compute_neighbourhoods(X, y, nominal, cut, decide_by_granule=True)
    limits = decision.T[y] + TOLERANCE
    current, add_feature = make_running_minimum(R)

    def score_candidate(f, _):
        relation = np.minimum(current, R[f])
        n_included = np.count_nonzero((relation < cut - TOLERANCE) | (relation <= limits), axis=1)
        return (n_included / len(y) >= inclusion - TOLERANCE).mean()

    return select_greedily(len(R), k, score_candidate, make_no_gain_stopping_rule(0), add_feature)


def compute_fuzzy_partition(x, eta=1.5):
    """Compute the memberships of low, medium and high, as (3, n_rows)."""
    mean = x.mean()
    tolerance = RELATIVE_TOLERANCE * np.ptp(x)
    low_centre = x[x < mean - tolerance].mean()
    high_centre = x[x > mean + tolerance].mean()
    low_radius = 2 * (mean - low_centre)
    high_radius = 2 * (high_centre - mean)
    medium_radius = eta * (low_radius * (x.max() - mean) + high_radius * (mean - x.min())) / np.ptp(x)
    centres = np.array([low_centre, mean, high_centre])
    radii = np.array([low_radius, medium_radius, high_radius])
    r = abs(x - centres[:, None]) / radii[:, None]
    pi = np.where(r <= 0.5, 1 - 2 * r**2, np.where(r < 1 - RELATIVE_TOLERANCE, 2 * (1 - r) ** 2, 0))
    is_outside = pi.sum(0) == 0
    pi[0, is_outside & (x < mean)] = 1
    pi[2, is_outside & (x >= mean)] = 1
    return pi / pi.sum(0)


def compute_fuzzy_partitions(X, nominal):
    return [encode_one_hot(x) if f in nominal else compute_fuzzy_partition(x) for f, x in enumerate(X.T)]


def compute_fuzzy_information(P, Q):
    joint = np.minimum(P[:, None], Q)
    r = (joint / joint.sum((0, 1))).mean(2)
    return (entr(P.mean(1)).sum() + entr(Q.mean(1)).sum() - entr(r).sum()) / np.log(2)


def f_information(X, y, k, nominal=(), partition_target=encode_one_hot):
    beta = 0.5
    partitions = compute_fuzzy_partitions(X, nominal)
    target_partition = partition_target(y)
    relevance = [compute_fuzzy_information(partition, target_partition) for partition in partitions]
    redundancy = np.zeros(X.shape[1])

    def score_candidate(f, selected):
        if selected:
            redundancy[f] += compute_fuzzy_information(partitions[f], partitions[selected[-1]])
        return relevance[f] - beta * redundancy[f] / max(len(selected), 1)

    return select_greedily(len(partitions), k, score_candidate)


def f_information_regression(X, y, k, nominal=()):
    return f_information(X, y, k, nominal, partition_target=compute_fuzzy_partition)


def fuzzy_rough_quickreduct(X, y, k, nominal=()):
    max_features = 10
    partitions = compute_fuzzy_partitions(X, nominal)
    classes = encode_one_hot(y)
    current = np.ones((1, len(y)))

    def intersect_partition(f):
        F = np.minimum(current[:, None], partitions[f]).reshape(-1, len(y))
        return F[F.any(1)]

    def score_candidate(f, _):
        F = intersect_partition(f)
        lower = np.max([np.maximum(1 - F, Q).min(1) for Q in classes], axis=0)
        return np.minimum(F, lower[:, None]).max(0).mean()

    def add_feature(f):
        nonlocal current
        current = intersect_partition(f)

    should_stop = make_min_gain_stopping_rule(0)
    return select_greedily(len(partitions), min(k, max_features), score_candidate, should_stop, add_feature)


def rough_quickreduct(X, y, k, nominal=()):
    Z = scale_min_max(X)
    lower_cut = Z.mean(0) - Z.std(0) / 2 - RELATIVE_TOLERANCE
    upper_cut = Z.mean(0) + Z.std(0) / 2 + RELATIVE_TOLERANCE
    codes = (lower_cut < Z).astype(int) + (upper_cut < Z)
    codes[:, list(nominal)] = X[:, list(nominal)]
    n_classes = y.max() + 1
    current = np.zeros(len(y), int)

    def split_blocks(f):
        return np.unique(current * (codes[:, f].max() + 1) + codes[:, f], return_inverse=True)[1]

    def compute_dependency(blocks):
        counts = np.bincount(blocks * n_classes + y, minlength=(blocks.max() + 1) * n_classes)
        counts = counts.reshape(-1, n_classes)
        is_pure = (counts > 0).sum(1) == 1
        return counts[is_pure].sum() / len(y)

    full_dependency = compute_dependency(np.unique(codes, axis=0, return_inverse=True)[1])

    def score_candidate(f, _):
        return compute_dependency(split_blocks(f))

    def should_stop(selected, scores, _):
        return bool(selected) and scores[-1] >= full_dependency

    def add_feature(f):
        nonlocal current
        current = split_blocks(f)

    return select_greedily(X.shape[1], k, score_candidate, should_stop, add_feature)


def compute_feature_relations(X, nominal, relation):
    R = []
    for differences in compute_scaled_distances(X, nominal):
        sigma = np.sqrt((differences**2).mean() / 2)
        R.append(RELATIONS[relation](differences, sigma))
    return R


def average_smallest(values, neighbours):
    m = min(neighbours, len(values))
    weights = 2.0 ** (m - np.arange(1, m + 1)) / (2**m - 1)
    return np.sort(values)[:m] @ weights


def frfs(X, y, k, nominal=(), relation="linear", t_norm="lukasiewicz", neighbours=1):
    R = compute_feature_relations(X, nominal, relation)

    def score_candidate(f, selected):
        subset_relation = T_NORMS[t_norm]([R[g] for g in [*selected, f]])
        return np.mean(
            [average_smallest(1 - subset_relation[i, y != y[i]], neighbours) for i in range(len(y))]
        )

    return select_greedily(len(R), k, score_candidate, make_no_gain_stopping_rule(MIN_GAIN))


def frfs_regression(X, y, k, nominal=(), relation="linear", t_norm="lukasiewicz", neighbours=1):
    R = compute_feature_relations(X, nominal, relation)
    R_d = compute_target_similarity(y)

    def compute_dependency(R_B):
        if neighbours == 1:
            return compute_continuous_dependency(R_B, R_d)
        return np.mean([average_smallest(terms, neighbours) for terms in np.minimum(1, 1 - R_B + R_d)])

    def score_candidate(f, selected):
        return compute_dependency(T_NORMS[t_norm]([R[g] for g in [*selected, f]]))

    should_stop = make_no_gain_stopping_rule(MIN_GAIN, empty_score=compute_dependency(np.ones_like(R_d)))
    return select_greedily(len(R), k, score_candidate, should_stop)


def nrs(X, y, k, nominal=(), radius=0.15):
    differences = compute_scaled_distances(X, nominal)
    n_features = len(differences)
    should_stop = make_no_gain_stopping_rule(0)
    squared_distances = np.where(y[:, None] == y, np.inf, 0)
    selected = []
    scores = []
    while len(selected) < min(k, n_features):
        candidates = [f for f in range(n_features) if f not in selected]
        enemy_distances = {f: np.sqrt((squared_distances + differences[f] ** 2).min(1)) for f in candidates}
        dependencies = {f: (enemy_distances[f] > radius + TOLERANCE).mean() for f in candidates}
        best_dependency = max(dependencies.values())
        margins = {f: enemy_distances[f].mean() for f in candidates if dependencies[f] == best_dependency}
        best = find_best_feature(margins)
        if should_stop(selected, scores, best_dependency):
            break
        selected.append(best)
        scores.append(best_dependency)
        squared_distances = squared_distances + differences[best] ** 2
    return selected, scores


def handi(X, y, k, nominal=(), radius=0.15):
    is_near = [differences <= radius + TOLERANCE for differences in compute_scaled_distances(X, nominal)]
    same_class = y[:, None] == y
    current = np.ones_like(same_class)

    def score_candidate(f, _):
        N = current & is_near[f]
        return -np.log2(np.count_nonzero(N) / np.count_nonzero(N & same_class))

    def add_feature(f):
        current[~is_near[f]] = False

    should_stop = make_min_gain_stopping_rule(MIN_GAIN)
    selected, scores = select_greedily(len(is_near), k, score_candidate, should_stop, add_feature)
    return selected, [-score for score in scores]


def compute_f_statistic(x, y):
    classes = np.unique(y)
    fitted = np.array([x[y == c].mean() for c in classes])[y]
    between = ((fitted - x.mean()) ** 2).sum() / (len(classes) - 1)
    within = ((x - fitted) ** 2).sum() / (len(y) - len(classes))
    return between / within


def f_test(X, y, k, nominal=()):
    scores = []
    for f, x in enumerate(X.T):
        columns = encode_one_hot(x) if f in nominal else [x]
        scores.append(max(compute_f_statistic(column, y) for column in columns))
    return select_top_k(scores, k)


def compute_symmetrical_uncertainty(a, b):
    entropy_sum = compute_entropy(a) + compute_entropy(b)
    return 2 * (1 - compute_entropy(a, b) / entropy_sum) if entropy_sum > TOLERANCE else 0.0


def fcbf(codes, y, k):
    relevance = [compute_symmetrical_uncertainty(x, y) for x in codes.T]
    ranking, _ = select_top_k(relevance, len(relevance))
    selected = []
    for f in ranking:
        if relevance[f] <= TOLERANCE:
            continue
        redundancies = (compute_symmetrical_uncertainty(codes[:, s], codes[:, f]) for s in selected)
        if not any(redundancy >= relevance[f] - TOLERANCE for redundancy in redundancies):
            selected.append(f)
    return selected[:k], [relevance[f] for f in selected[:k]]


def cfs(codes, y, k, patience=5):
    min_improvement = 1e-5
    relevance = np.array([compute_symmetrical_uncertainty(x, y) for x in codes.T])
    relevant_features = np.flatnonzero(relevance > TOLERANCE).tolist()
    correlations = np.empty((len(relevance), len(relevance)))
    for f, g in np.ndindex(correlations.shape):
        correlations[f, g] = compute_symmetrical_uncertainty(codes[:, f], codes[:, g])

    def compute_merit(subset):
        if not subset:
            return 0
        redundancy = sum(correlations[f, g] for f, g in combinations(subset, 2))
        return round(relevance[subset].sum() / np.sqrt(len(subset) + 2 * redundancy), 12)

    # Best-first search.
    frontier = [[]]
    visited = []
    best_subset = []
    n_stale_steps = 0
    while frontier and n_stale_steps < patience:
        parent = max(frontier, key=compute_merit)
        frontier.remove(parent)
        children = [
            [*parent, f] for f in relevant_features if f not in parent and {*parent, f} not in visited
        ]
        frontier.extend(children)
        visited.extend(set(child) for child in children)
        n_stale_steps += 1
        if children:
            best_child = max(children, key=compute_merit)
            if compute_merit(best_child) > compute_merit(best_subset) + min_improvement:
                best_subset = best_child
                n_stale_steps = 0
    selected = best_subset[:k]
    return selected, [compute_merit(selected[: index + 1]) for index in range(len(selected))]
