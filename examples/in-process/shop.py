"""The tools that both examples use. Each runs only with a permit."""

from ambit_client import Ambit

ambit = Ambit()


@ambit.tool
def get_order(order_id: str) -> dict[str, str | int]:
    """Looks an order up."""
    return {"order_id": order_id, "status": "delivered", "total": 40}


@ambit.tool
def refund(order_id: str, amount: float) -> str:
    """Pays an amount back on an order."""
    return f"Refunded {amount:g} on {order_id}."
