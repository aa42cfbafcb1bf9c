"""The web console: a Flask application whose pages are rendered on the server and use no JavaScript."""
