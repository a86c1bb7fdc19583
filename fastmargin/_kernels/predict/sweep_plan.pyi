from fastmargin._kernels.predict.routes import Routes

class SweepPlan:
    routes: Routes

def plan_sweep(routes: Routes) -> SweepPlan | None: ...
