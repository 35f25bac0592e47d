"""The tools for LangChain and LangGraph agents."""
