"""The gallery's experiments: study files and short scripts, found by listing this directory."""
