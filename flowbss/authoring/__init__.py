"""What a block's author meets: Block, its ports and Context, Separator, and plug-ins."""
