//! The GitHub Action and the container file.
