"""A support agent on the OpenAI Agents SDK. Usage: openai_agents.py ORDER"""

import sys

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from scripted_model import scripted_model
from shop import get_order, refund

set_tracing_disabled(True)


def tell_the_model(_context: object, error: Exception) -> str:
    """The text of NotPermitted says why, and what the model can do next."""
    return str(error)


with scripted_model() as url:
    agent = Agent(
        name="support",
        model=OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="none")),
        tools=[
            function_tool(tool, failure_error_function=tell_the_model)
            for tool in (get_order, refund)
        ],
    )
    print(Runner.run_sync(agent, f"Refund order {sys.argv[1]}").final_output)
