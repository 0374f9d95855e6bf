"""The libraries of the extra `neural`, or the refusal that says how to install them."""

from whyfore.core.errors import WhyforeError

try:
    import jax
    import jax.numpy as jnp
    import optax
    from jax.experimental.compilation_cache import compilation_cache
except ImportError:
    raise WhyforeError(
        "The neural methods need JAX, from Whyfore's extra `neural`; in a clone of Whyfore, run: "
        'pip install ".[neural]"'
    ) from None

__all__ = ["compilation_cache", "jax", "jnp", "optax"]
