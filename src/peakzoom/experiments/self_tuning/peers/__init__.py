"""The methods that the self-tuning procedure is compared with."""
