"""Audio files: lossless ones through libsndfile, and lossy ones and video through PyAV."""
