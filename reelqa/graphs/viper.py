"""ViperGPT+: write a program, then run it."""

from reelqa.agents import viper
from reelqa.graphs.wiring import chain

VIPER = chain(viper.write_program, viper.execute)
