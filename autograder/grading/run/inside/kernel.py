"""The portable runner's child: it confines itself, and then becomes a standard Jupyter kernel."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from autograder.grading.run.confine import Confinement
from autograder.grading.run.inside.session import Session, no_input, shell_settings
from autograder.grading.run.plan import Plan
from autograder.grading.run.scratch import Scratch


def main(plan: Plan) -> None:
    scratch = Scratch(Path(plan.scratch))
    if {"matplotlib", "pandas", "seaborn"} & set(plan.libraries):
        # Listing the fonts is slow, and the saved list is out of reach once we are confined.
        with contextlib.suppress(ImportError):
            import matplotlib.font_manager  # noqa: F401
    Confinement(plan).apply(scratch)
    if plan.kernel:
        _become_other_kernel(plan, scratch)
    else:
        _become_python_kernel(plan, scratch)


def _become_other_kernel(plan: Plan, scratch: Scratch) -> None:
    command = [
        part.replace("{connection_file}", str(scratch.connection_file)).replace(
            "{resource_dir}", plan.kernel_folder
        )
        for part in plan.kernel
    ]
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(command[0]), os.environ["PATH"]])
    os.environ.update(plan.kernel_environment)
    if os.name == "posix":
        os.execv(command[0], command)
    subprocess.run(command)


def _become_python_kernel(plan: Plan, scratch: Scratch) -> None:
    from ipykernel.ipkernel import IPythonKernel
    from ipykernel.kernelapp import IPKernelApp

    class Kernel(IPythonKernel):
        """Its `code` is a whole request, so that no hook of the shell's can come between."""

        raw_input = getpass = no_input

        async def do_execute(self, code: str, *arguments: Any, **options: Any) -> dict[str, Any]:
            request = json.loads(code)
            if "cell" in request:
                with session.around_cell(request):
                    reply = await super().do_execute(request["cell"], *arguments, **options)
                answer = {}
            else:
                reply = {"status": "ok", "execution_count": 0, "user_expressions": {}, "payload": []}
                answer = session.answer(request)
            if os.getpid() != server:
                os._exit(0)  # The cell forked, and this is the copy.
            return reply | {"course": answer | session.news()}

    server = os.getpid()
    sys.argv[:] = ["ipykernel_launcher.py"]
    app = IPKernelApp.instance(config=shell_settings(), kernel_class=Kernel)
    app.initialize(["-f", str(scratch.connection_file)])
    session = Session(app.shell, plan)
    app.start()
