"""Evidence for policies that can be listed. Only here does inference know how they are held."""
