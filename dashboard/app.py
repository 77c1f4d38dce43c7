"""The entry script for `panel serve dashboard/app.py`."""

from dashboard.page import create_page
from dashboard.runtime.memory import keep_returning_memory

if __name__.startswith("bokeh_app"):
    keep_returning_memory()
    create_page().servable(title="eoscope")
