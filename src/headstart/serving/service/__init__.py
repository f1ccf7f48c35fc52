"""A model behind HTTP; `serve`. Only `app.py` imports FastAPI, which is an extra."""
