"""The jobs behind the commands: load, fit, calibrate, measure and save."""
