/* Keeps the segments that `relink` makes together and in order, each with its own permissions. */
SECTIONS
{
    .relinked.0 : { KEEP(*(.relinked.0)) }
    .relinked.1 : { KEEP(*(.relinked.1)) }
    .relinked.2 : { KEEP(*(.relinked.2)) }
    .relinked.3 : { KEEP(*(.relinked.3)) }
}
INSERT BEFORE .init;
