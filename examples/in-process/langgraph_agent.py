"""A support agent on LangGraph. Usage: langgraph_agent.py ORDER"""

import sys

from ambit_client import NotPermitted
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from scripted_model import scripted_model
from shop import get_order, refund


def tell_the_model(error: NotPermitted) -> str:
    """Its text says why, and what the model can do next."""
    return str(error)


with scripted_model() as url:
    tools = [get_order, refund]
    model = ChatOpenAI(model="scripted", base_url=url, api_key="none").bind_tools(tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools, handle_tool_errors=tell_the_model))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    state = graph.compile().invoke({"messages": [("user", f"Refund order {sys.argv[1]}")]})
    print(state["messages"][-1].content)
