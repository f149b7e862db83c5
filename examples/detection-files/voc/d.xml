<annotation>
  <filename>d.png</filename>
  <size><width>256</width><height>128</height></size>
  <object>
    <name>cone</name>
    <bndbox><xmin>22</xmin><ymin>28</ymin><xmax>77</xmax><ymax>54</ymax></bndbox>
  </object>
  <object>
    <name>road sign</name>
    <bndbox><xmin>148</xmin><ymin>23</ymin><xmax>174</xmax><ymax>71</ymax></bndbox>
  </object>
  <object>
    <name>cone</name>
    <bndbox><xmin>50</xmin><ymin>47</ymin><xmax>86</xmax><ymax>91</ymax></bndbox>
  </object>
</annotation>
