import subprocess
import sys


def run_script(source, folder):
    path = folder / "reproduce.py"
    path.write_text(source)
    return subprocess.run([sys.executable, path], capture_output=True, text=True, cwd=folder, timeout=120)


def crosscheck(*arguments, cwd=None, **options):
    command = [sys.executable, "-m", "crosscheck", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=600, **options)
