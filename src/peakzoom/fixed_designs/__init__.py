"""The published fixed-design procedures, and Kiefer-Wolfowitz."""
