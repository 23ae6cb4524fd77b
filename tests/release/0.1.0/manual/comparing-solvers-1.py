def solve(problem, length=0.2, push=0.7):
    x = before = problem.start
    while True:
        ahead = x + (x - before) * push
        before, x = x, problem.project(ahead, problem.velocity(ahead), length)
        yield x
