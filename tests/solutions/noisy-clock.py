def fastest(candidates, measure):
    first = {candidate: measure(candidate) for candidate in candidates}
    finalists = sorted(candidates, key=first.get)[:10]
    return min(finalists, key=lambda one: min(first[one], measure(one), measure(one)))
