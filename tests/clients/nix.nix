# Thunks, environments, strings and attribute sets, around a set that must outlive them.
with builtins;
let
  sum = foldl' add 0;
  setOf = count: valueOf:
    listToAttrs (genList (n: { name = "key${toString n}"; value = valueOf n; }) count);

  kept = setOf 2000 (n: { square = n * n; });
  lettersIn = round: sum (map stringLength (attrValues (setOf 1000 (n: toString (n + round)))));
  letters = seq kept (sum (genList lettersIn 200));
in
{
  inherit letters;
  kept = seq letters (sum (catAttrs "square" (attrValues kept)));
}
