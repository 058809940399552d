"""The report's experiments, one package a chapter. The library never imports them."""
