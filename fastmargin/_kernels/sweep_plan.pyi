from fastmargin._kernels.routes import Routes

class SweepPlan:
    routes: Routes

def plan_sweep(routes: Routes) -> SweepPlan | None: ...
