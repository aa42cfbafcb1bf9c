"""A document in; its links, anchors and contacts out. Nothing here touches the network."""
