"""One TFDS builder per dataset. Each says only where its sequences lie and how they are split."""
