"""Run audio-visual phonetic adaptation studies on the web."""
