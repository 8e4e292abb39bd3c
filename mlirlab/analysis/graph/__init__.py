"""A function as a dataflow graph: what is worth drawing, and how to cut it down when it is large."""

from mlirlab.analysis.graph.extract import dataflow_of
from mlirlab.analysis.graph.model import Cluster, Dataflow, Edge, Node

__all__ = ["Cluster", "Dataflow", "Edge", "Node", "dataflow_of"]
