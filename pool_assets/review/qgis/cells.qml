<!DOCTYPE qgis>
<qgis version="3.22" styleCategories="Symbology|Fields">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol type="fill" name="0">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option type="QString" name="style" value="no"/>
            <Option type="QString" name="outline_width" value="0.6"/>
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option type="Map" name="properties">
                <Option type="Map" name="outlineColor">
                  <Option type="bool" name="active" value="true"/>
                  <Option type="int" name="type" value="3"/>
                  <Option type="QString" name="expression" value="if(checked, '#3ddc84', '#ffffff')"/>
                </Option>
              </Option>
            </Option>
          </data_defined_properties>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <fieldConfiguration>
    <field name="checked"><editWidget type="CheckBox"/></field>
    <field name="export_id"><editWidget type="Hidden"/></field>
  </fieldConfiguration>
</qgis>
