"""The services that documents are sent to, a folder for each."""
