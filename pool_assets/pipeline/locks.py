"""Locks between the processes that work on one project. A killed process's locks are freed."""

from filelock import FileLock, Timeout

from pool_assets.project.folder import Project

LOCKS = ".locks"


def project_lock(project: Project, name: str) -> FileLock:
    """A named lock, which the thread that holds it may take again."""
    path = project.root / LOCKS / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path, is_singleton=True)


def area_lock(project: Project, area: str) -> FileLock:
    """Held for a whole run, so that an older run never delivers after a newer one."""
    return project_lock(project, f"area-{area}")


def is_held(lock: FileLock) -> bool:
    try:
        with lock.acquire(timeout=0):
            return False
    except Timeout:
        return True
