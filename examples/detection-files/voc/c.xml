<annotation>
  <filename>c.png</filename>
  <size><width>256</width><height>128</height></size>
  <object>
    <name>road sign</name>
    <bndbox><xmin>111</xmin><ymin>44</ymin><xmax>150</xmax><ymax>85</ymax></bndbox>
  </object>
  <object>
    <name>cone</name>
    <bndbox><xmin>158</xmin><ymin>34</ymin><xmax>207</xmax><ymax>90</ymax></bndbox>
  </object>
  <object>
    <name>road sign</name>
    <bndbox><xmin>74</xmin><ymin>23</ymin><xmax>100</xmax><ymax>80</ymax></bndbox>
  </object>
</annotation>
