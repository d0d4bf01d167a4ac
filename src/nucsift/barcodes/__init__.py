"""DNA barcodes in; a table that says which are foreign, which are mislabelled, or what they are, out.

Each package imports only from the rows below its own:

    outgroups   audit   identify     one command each
    mislabels                        leave-one-out evidence on a library's labels
    taxonomy    screening            where a sequence belongs; whether it is sound
    alignment   search               to a profile; to its nearest records
    strand
"""
