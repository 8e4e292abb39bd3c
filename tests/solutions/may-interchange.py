def may_interchange(distances, order):
    zero = (0,) * len(order)
    return all(tuple(distance[loop] for loop in order) >= zero for distance in distances)
