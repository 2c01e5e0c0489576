# Writes a page of tables, whose layout makes w3m grow and free many strings.
BEGIN {
    print "<html><body>"
    for (table = 0; table < 120; table++) {
        print "<h2>Table " table "</h2><table>"
        for (line = 1; line <= 50; line++) {
            row = table * 50 + line
            printf "<tr><td>row<td>%d<td><b>%d</b>", row, row * 7 % 1000
            printf "<td><a href=\"#%d\">a link</a> &amp; <i>some words</i>\n", row
        }
        print "</table>"
    }
    print "</body></html>"
}
